"""The trained networks. Each turns a row's features into a place on the map and an output."""
