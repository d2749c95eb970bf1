-- One row per request sent, with its hash and its place in time, and none of the joins of `calls`.
create macro placed_calls() as table
from whole_calls();
