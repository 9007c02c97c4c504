"""Saved models, in a form that holds no code and outlives our classes and the libraries' versions.

``kinds`` names everything that may be stored, ``values`` turns it into JSON and arrays, and
``files`` keeps those in a folder. ``sets`` is what a model keeps for its prediction sets.
``records`` has the format's number, the versions and the checksums, which results folders share.
"""
