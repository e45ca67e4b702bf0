"""A small service for keeping notes and sharing them by link."""
