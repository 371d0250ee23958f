"""Learning from a model's hidden states: features, one regression, cross-validation and saving. It knows no schema."""
