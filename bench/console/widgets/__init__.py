"""Widgets that the views share. They draw what they are given, and know no device or file."""
