"""`bench profile`: what one encoder captures, on one page.

It runs a fixed set of tasks, and sets the results beside those that ship in the package.
"""
