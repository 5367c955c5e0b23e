"""What every model shares: the grid, rows and their columns, searching, splitting, saving."""
