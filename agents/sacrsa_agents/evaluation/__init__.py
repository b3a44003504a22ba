"""One speaker on one problem: making both from their names, training, and scoring on the way.

- `names` looks up what a user wrote, `problems` and `speakers` build on it, and `digests` hashes
  what it stood for.
- A speaker is one of our agents, a user's own (`plugin`), or computed (`exact`).
- `training` pairs the two as a `Setting`, trains the speaker, and takes the `measures`.
- `intervals` averages those over seeds.

`experiments` does this for many speakers and problems, and stores the results.
"""
