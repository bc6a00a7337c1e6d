"""Tab and Shift+Tab, in the cells and on the lines of the magics."""
