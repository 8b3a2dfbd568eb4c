"""The script's lines. A scene is a function from the request to the next reply.

What a scene says about a file or a result, it takes from the request.
"""
