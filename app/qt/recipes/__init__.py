"""Named recipes in the window: choosing, saving and applying them."""
