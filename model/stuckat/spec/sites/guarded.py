"""The sites whose words `spec/memories.py` lays out. A fault acts before the decoder, where there is one."""

from stuckat.spec.design import Design
from stuckat.spec.memories import LayerWords
from stuckat.spec.sites.site import Index, Site


class GuardedSite(Site):
    has_bits = True

    def has_words(self, design: Design, k: int) -> bool:
        return self.name in design.layer_words[k]

    def words(self, design: Design, k: int) -> LayerWords:
        return design.layer_words[k][self.name]

    def shape(self, design: Design, k: int) -> Index:
        return self.words(design, k).shape if self.has_words(design, k) else (0,) * len(self.axes)

    def bits(self, design: Design, k: int) -> int:
        return self.words(design, k).registers.bits if self.has_words(design, k) else 0
