"""The numbers behind a report, from any fitted model. Nothing here draws."""
