"""The fast engine: the golden model's result for each of millions of faults, without a run of the model for each.

`job` runs a campaign of single faults. `single_fault/` takes the faults of one layer through these steps:

1. `baseline` runs the network once, without a fault.
2. `changes` works out what each fault changes. A faulty weight or bias moves just one unit's accumulator.
3. `pruning/` drops a fault on each pattern where that move provably changes no result. The rest become cases.
4. `propagation` takes the cases through the later layers, as matrix products. `packed/` does so in 16 bits.
5. `scoring/` compares each case with the fault-free run, and adds its scores to every fault that leads to it.

`trial_job` runs chips that have many faults each, on `multi_fault/`. Fixed-point results are exact. Float sums depend
on their order, so a fault that comes near a tie is left to the golden model, as is any site or stage not known here.

- A *move* is the change of an accumulator or an output from its fault-free value.
- A *case* is one new output of one unit on one pattern. Many faults can lead to the same case, which is run once.
- A *fault id* numbers a fault among those that are evaluated together. See `changes.Changes`.
- A *source* is a value that a layer reads. A bias counts as the weight of a source that is always 1.
"""
