"""What the model is given: messages, chat templates, the description of a constraint, and the tokenizer."""
