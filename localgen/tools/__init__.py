"""Tool calls, in the form that each model was trained on."""
