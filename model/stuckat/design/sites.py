"""Fault sites: the kinds of place that can fail. A new one is a subclass of `Site` and an entry in `SITES`."""

from stuckat.choices import check_choice
from stuckat.design.cells import BiasSite, CheckSite, WeightSite
from stuckat.design.lines import AddressLine, DataLine, Lane
from stuckat.design.site import Site
from stuckat.design.values import InputSite, NodeSite, TableSite, ThresholdSite

WEIGHT, BIAS, NODE = WeightSite(), BiasSite(), NodeSite()
CHECK, INPUT, TABLE, THRESHOLD = CheckSite(), InputSite(), TableSite(), ThresholdSite()
DATA_LINE, ADDRESS_LINE, LANE = DataLine(), AddressLine(), Lane()
REGISTERS = (WEIGHT, BIAS)
SITES: dict[str, Site] = {
    site.name: site
    for site in (WEIGHT, BIAS, CHECK, NODE, INPUT, TABLE, THRESHOLD, DATA_LINE, ADDRESS_LINE, LANE)
}


def site_named(name: str) -> Site:
    check_choice("fault site", name, SITES)
    return SITES[name]
