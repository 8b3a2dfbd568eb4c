"""The editor of a plan or a template.

The server keeps nothing of an edit until it is saved. The form holds the whole draft, and fields
for the one part that is open. Each press sends both, and gets the form back.
"""
