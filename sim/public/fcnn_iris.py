from cocotbext.axi import AxiLiteBus, AxiLiteMaster

buses = {}


async def setup(dut):
    for name in ("CONTROL", "INPUT", "OUTPUT"):
        buses[name] = AxiLiteMaster(AxiLiteBus.from_prefix(dut, f"s_axi_{name}"), dut.ap_clk)


async def infer(dut, x, take):
    await buses["INPUT"].write_words(0x10, [word & 0xFFFF for word in x])
    await buses["CONTROL"].write_dword(0, 1)
    while not await buses["CONTROL"].read_dword(0) & 2:
        pass
    for address in (0x10, 0x14):
        await buses["OUTPUT"].read_dword(address)
        take(dut.s_axi_OUTPUT_RDATA)
