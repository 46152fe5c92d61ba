from cocotb.triggers import RisingEdge


async def infer(dut, x, take):
    for address, pixel in enumerate(x):
        dut.input_we.value, dut.input_addr.value, dut.input_data.value = 1, address, pixel
        await RisingEdge(dut.clk)
    dut.input_we.value, dut.start.value = 0, 1
    await RisingEdge(dut.clk)
    dut.start.value = 0
    await RisingEdge(dut.done)
    for unit in range(10):
        dut.logit_addr.value = unit
        await RisingEdge(dut.clk)
        take(dut.logit_data)
    take(dut.class_id, decision=True)
