"""Registers the mitigation. qfs imports this module at every start, so it stays light."""

import qfs


@qfs.hookimpl
def qfs_mitigations():
    return {"rescale": qfs.Lazy("qfs_rescale.mitigation:Rescale")}
