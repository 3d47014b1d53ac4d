"""Decides what the user's rules say about a pending call.

A deny rule is read generously, and an allow rule strictly.
"""
