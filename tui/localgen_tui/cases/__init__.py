"""The Cases screen, which shows what `session/cases/` holds."""
