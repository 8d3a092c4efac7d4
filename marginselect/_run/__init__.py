"""Carrying out a plan, here or on workers."""
