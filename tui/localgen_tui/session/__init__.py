"""The state of the workbench, and all that can be done to it. Nothing here knows of widgets."""
