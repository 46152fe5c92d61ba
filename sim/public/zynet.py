from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

buses = []


async def setup(dut):
    buses.append(AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.s_axi_aclk))


async def infer(dut, x, take):
    for word in x:
        dut.axis_in_data.value, dut.axis_in_data_valid.value = word & 0xFFFF, 1
        await RisingEdge(dut.s_axi_aclk)
    dut.axis_in_data_valid.value = 0
    await RisingEdge(dut.intr)
    for _ in range(10):
        await buses[0].read_dword(0x14)
        take(dut.s_axi_rdata)
    await buses[0].read_dword(0x08)
    take(dut.s_axi_rdata, decision=True)
