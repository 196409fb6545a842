"""The operator's window.

It only draws. The rig lives in a process of its own (`worker`, reached through `link`), and files
are read and written in others (`desk`), so that neither can hold up the window, nor it them.
"""
