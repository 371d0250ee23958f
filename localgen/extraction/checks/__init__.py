"""Points out items that are likely to be wrong, whichever method found them."""
