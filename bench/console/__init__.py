"""The operator's window.

It only draws. The rig lives in a process of its own (`BenchWorker`), and files are read and
written in others (`FileWorker`), so that neither can hold up the window, nor it them.
"""
