"""The frozen `Model` that training returns, and its file."""
