"""Does a model answer like these people, and for whom does it fail?"""
