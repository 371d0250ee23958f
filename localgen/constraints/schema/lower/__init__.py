"""From shapes to the rules of the kernel's grammar."""
