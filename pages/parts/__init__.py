"""Widgets and charts that the screens are made of."""
