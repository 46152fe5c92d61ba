"""Realistic bugs in the protection and the wrappers. Each is a file of hdl/, a piece of it, and what replaces that."""

CODE = {
    "a later lane's flag replaces an earlier one's": (
        "code",
        "found | {!one_bad_bit, one_bad_bit}",
        "{1'b0, found[0]} | {!one_bad_bit, one_bad_bit}",
    ),
    "a double error hides a correction": ("code", "found[1] = 1'b1;", "found = 2'b10;"),
    "a bias's flags replace a weight's": (
        "result_stage",
        "next_flags = flags |",
        "next_flags = (new_flags != 0 && pipeline.bias_valid ? 2'b00 : flags) |",
    ),
}
TRIPLICATED = {
    "only the last lane can flag": ("code", "found[0] = found[0] || first", "found[0] = first"),
}
ROW_CODE = {
    "a write counts the bad bit as data": (
        "row_memory",
        "rd_data ^ culprit ^ new_data",
        "rd_data ^ new_data",
    ),
    "a write mends only the check bits": (
        "row_memory",
        "(rd_data ^ culprit ^ new_data) & replaced",
        "rd_data ^ culprit ^ new_data",
    ),
    "a write blesses a bad row": ("row_memory", "rd_checks ^ change", "computed ^ change"),
    "check bits cannot be written": ("row_memory", ": written_checks;", ": rd_checks;"),
    "an inference misses the write just before it": (
        "row_memory",
        "storing && read_row == row",
        "storing && writing && read_row == row",
    ),
}
SELF_CHECK = {
    "the AXI status hides the alarm": ("axi/stuckat_axi_registers", "25'd0, alarm,", "26'd0,"),
    "both sides share a restart": ("mlp", ".restart(restart[CHECKER])", ".restart(restart[0])"),
    "the alarm pin is left at 0": (
        "mlp",
        ".alarm(alarm),\n                .flag(m_axis_flags[2])\n            );",
        ".alarm(), .flag(m_axis_flags[2]));\nassign alarm = 0;",
    ),
    "the alarm ends with its inference": (
        "alarm",
        "<= alarm;",
        "<= alarm && !(out_last[0] && out_valid[0]);",
    ),
    "the alarm does not hold a difference": ("alarm", "<= alarm;", "<= !rst && (held || failing);"),
    "the alarm outlasts a reset": ("alarm", "<= alarm;", "<= alarm || held === 1'b1;"),
    "the alarm comes a cycle late": (
        "alarm",
        "(held || differs || failing);",
        "(held || differed || failing);",
    ),
    "the readies are not compared": ("alarm", "^in_ready || ", ""),
    "the valids are not compared": ("alarm", "^out_valid || ", ""),
    "the lasts are not compared": ("alarm", "^out_last || ", ""),
    "a beat's top bit is not compared": (
        "alarm",
        "beats[BITS-1:0] != beats[2*BITS-1:BITS]",
        "beats[BITS-2:0] != beats[2*BITS-2:BITS]",
    ),
    "only the last beat is compared": (
        "alarm",
        "wrong_beat = out_valid[1] &&",
        "wrong_beat = out_valid[1] && out_last[0] &&",
    ),
    "the flag forgets an early beat": ("alarm", "failed || differed || differs", "failed || differs"),
    "the flag misses the last beat": ("alarm", "failed || differed || differs", "failed || differed"),
    "the flag misses the core's checks": ("alarm", "failed || differed || differs", "differed || differs"),
    "the flag stays for the next inference": (
        "alarm",
        " && !(out_valid[0] && out_last[0] && out_ready);",
        ";",
    ),
    "a stall ends the flag": ("alarm", " && out_last[0] && out_ready);", " && out_last[0]);"),
    "a beat is compared with itself": ("mlp", ".beats(beats),", ".beats({2{beats[BEAT_BITS-1:0]}}),"),
    "hidden outputs are not compared": ("checker", "trace_valid && result != core_result", "1'b0"),
    "an output's lowest bit is not compared": (
        "checker",
        "result != core_result",
        "result >> 1 != core_result >> 1",
    ),
    "a residue's top bit is not compared": (
        "residue_lanes",
        "actual != expected",
        "actual[3:0] != expected[3:0]",
    ),
    "one residue of zero is enough": ("residue_lanes", "&actual) && (", "&actual) || ("),
    "the first lane is not checked": (
        "residue_lanes",
        "wrong = comparing &&",
        "wrong = comparing && picked_lane != 0 &&",
    ),
}
TMR = {
    "the first control restarts every copy": ("output_path", "[c % CONTROL_COPIES]", "[0]"),
    "a control restarts two copies": ("output_path", "[c % CONTROL_COPIES]", "[c / 2 * 2]"),
    "one copy's valid is used": ("output_path", ".votes(copy_valid)", ".votes({COPIES{copy_valid[2]}})"),
    "one copy's trace is used": ("output_path", "(copy_trace_valid)", "({COPIES{copy_trace_valid[2]}})"),
    "one copy's last is used": ("output_path", ".result_last(voted_last)", ".result_last(copy_last[1])"),
    "one copy's ready is used": ("mlp", "= in_ready[0] &&", "= core_in_ready[0] &&"),
    "the controls do not vote": ("control", ".votes(states)", ".votes({CONTROL_COPIES{state}})"),
    "the controls follow the last one": (
        "control",
        ".votes(states)",
        ".votes({CONTROL_COPIES{states[2*STATE_BITS +: STATE_BITS]}})",
    ),
    "idle copies are not held": ("control", " || (CONTROL_COPIES > 1 && !active && !in_valid)", ""),
    "the deciders do not vote": (
        "deciders",
        ".votes(decisions)",
        ".votes({CONTROL_COPIES{decisions[INDEX_BITS-1:0]}})",
    ),
    "one decider has no reset": (
        "deciders",
        "first (\n        .clk(clk), .rst(rst)",
        "first (.clk(clk), .rst(1'b0)",
    ),
    "a restart leaves the count of units": (
        "result_stage",
        "if (restart) units_done <= 0;",
        "if (rst || (restart && units_done == UNITS)) units_done <= 0;",
    ),
}
AXI = {
    "a tlast in a gap ends a frame": (
        "axi/stuckat_axi_frames",
        "padding <= has_ended && !complete;\n            end",
        "padding <= has_ended && !complete;\n            end else if (s_axis_tlast && count != 0) padding <= 1'b1;",
    ),
    "every pattern ends a frame": ("axi/stuckat_axi_frames", "{has_ended, padding}", "{1'b1, padding}"),
    "a padded pattern ends no frame": (
        "axi/stuckat_axi_frames",
        "{has_ended, padding}",
        "{s_axis_tlast, padding}",
    ),
    "a count wraps": ("axi/stuckat_axi_registers", "happened && !(&so_far)", "happened"),
    "a frame takes the next one's flags": (
        "axi/stuckat_axi_frames",
        "complete && patterns == {1'b0, finished}",
        "complete",
    ),
    "a frame keeps the last one's flags": (
        "axi/stuckat_axi_frames",
        "else if (finished) older <= newer;",
        "",
    ),
    "flags are lost when two frames cross": (
        "axi/stuckat_axi_frames",
        "patterns == {1'b0, finished}",
        "patterns == 0",
    ),
    "a reset does not end the padding": (
        "axi/stuckat_axi_frames",
        "padding  <= 1'b0;",
        "padding  <= padding === 1'b1;",
    ),
    "a command does not wait": ("axi/stuckat_axi_registers", "waiting && idle;", "waiting;"),
    "write strobes are ignored": ("axi/stuckat_axi_registers", " && s_axil_wstrb[n % 4]", ""),
    "a lane past the last is taken": ("axi/stuckat_axi_check", "lane} < LANES", "lane} <= LANES"),
}
LINK = {
    "half of the CRC is checked": (
        "board/stuckat_link",
        "crc == CRC_RESIDUE",
        "crc[15:0] == CRC_RESIDUE[15:0]",
    ),
    "an escape outlasts its frame": (
        "board/stuckat_link",
        "escaped  <= 1'b0;\n            invalid",
        "escaped  <= escaped && !rst;\n            invalid",
    ),
    "a frame may end in an escape": ("board/stuckat_link", "!invalid && !escaped &&", "!invalid &&"),
    "a bad frame does not reset": ("board/stuckat_link", "op == RESET : !is_empty", "op == RESET : 1'b0"),
    "a write keeps the tag": ("board/stuckat_link", "cfg_valid && is_write", "1'b0"),
    "an ESC is sent bare": ("board/stuckat_link", "(octet == END || octet == ESC)", "octet == END"),
    "a glitch is a start bit": ("board/stuckat_uart_rx", "bits_left == 4'd10 && line ? 4'd0 : ", ""),
    "the stop bit is not checked": ("board/stuckat_uart_rx", "valid <= line;", "valid <= 1'b1;"),
}


def file_of(module):
    return f"{module}.v" if "/" in module else f"stuckat_{module}.v"
