"""A run at real size: the group is a full cache, under pipelined load."""
