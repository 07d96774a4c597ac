"""Pairs that keep their tele view."""
