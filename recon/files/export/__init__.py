"""Exports for other programs. The ending of the file's name chooses the format.

Every writer is atomic, refuses to overwrite unless asked, and names the capture and the method.
"""
