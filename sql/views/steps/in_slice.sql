-- Whether the piece of work numbered `place`, of `places`, is to be done now. A `Sliced` macro is
-- stored a slice at a time when a run is large, as DuckDB cannot spill all that it holds.
create macro in_slice(place, places) as true;
