"""The read side of the index: reports, the digest and the search.

Each answer is a record that encodes as JSON. A query raises sqlite3.Error, which `index.explained_errors` explains.
"""
