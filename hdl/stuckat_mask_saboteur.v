// Corrupts chosen words as they pass, and takes its own commands. A slot names a row and a lane: that word has its
// `clear` bits cleared and then its `flip` bits inverted. Slots that name one word apply in slot order, and one that
// names no word does nothing. An empty slot also has empty masks, so that no single upset can arm it.
// SLOTS = 0 leaves a plain wire.
// Latency: none. Python twin: stuckat.spec.effects.sabotage.
`default_nettype none

module stuckat_mask_saboteur #(
    parameter [3:0]   PART     = 3,   // the commands it obeys
    parameter integer BITS     = 16,  // width of a word, up to 64
    parameter integer LANES    = 1,   // words in a row
    parameter integer ROW_BITS = 1,   // width of a row address
    parameter integer SLOTS    = 2    // faults held at once, 0 to 256
) (
    /* verilator lint_off UNUSED */  // without slots; a wire to sink them would cost Icarus time in every cycle
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  cfg_valid,
    input  wire [207:0]          cfg_command,
    input  wire [7:0]            cfg_copy,
    input  wire [ROW_BITS-1:0]   row,       // that `sound` belongs to
    /* verilator lint_on UNUSED */
    input  wire [LANES*BITS-1:0] sound,
    output wire [LANES*BITS-1:0] passed
);
    localparam LANE_BITS = LANES > 1 ? $clog2(LANES) : 1, FAULT_BITS = 1 + ROW_BITS + LANE_BITS + 2 * BITS;

    generate
        if (SLOTS == 0) begin : g_absent
            assign passed = sound;
        end else begin : g_present
            wire arm, disarm;
            wire [7:0] arm_slot;
            wire [15:0] arm_lane;
            wire [23:0] arm_row;
            wire [63:0] clear, flip;

            /* verilator lint_off PINCONNECTEMPTY */
            stuckat_command #(.PART(PART)) fields (
                .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .arm(arm), .disarm(disarm), .slot(arm_slot),
                .lane(arm_lane), .row(arm_row), .clear(clear), .data(flip), .write(), .any_write(), .read(), .negate(),
                .layer()
            );
            /* verilator lint_on PINCONNECTEMPTY */

            reg [SLOTS*FAULT_BITS-1:0] faults;
            wire exists = arm_row >> ROW_BITS == 24'd0 && arm_lane >> LANE_BITS == 16'd0;
            integer slot;

            always @(posedge clk)
                if (rst || disarm) faults <= 0;
                else if (arm)
                    for (slot = 0; slot < SLOTS; slot = slot + 1)
                        if (arm_slot == slot[7:0])
                            faults[slot*FAULT_BITS +: FAULT_BITS] <= {exists, arm_row[ROW_BITS-1:0],
                                arm_lane[LANE_BITS-1:0], clear[BITS-1:0], flip[BITS-1:0]};

            function [LANES*BITS-1:0] corrupt(input [LANES*BITS-1:0] words, input [ROW_BITS-1:0] from,
                                              input [SLOTS*FAULT_BITS-1:0] all);
                reg armed;
                reg [ROW_BITS-1:0] named;
                reg [LANE_BITS-1:0] victim;
                reg [BITS-1:0] zeroed, inverted;
                integer s, i;
                begin
                    corrupt = words;
                    for (s = 0; s < SLOTS; s = s + 1) begin
                        {armed, named, victim, zeroed, inverted} = all[s*FAULT_BITS +: FAULT_BITS];
                        if (armed && named == from)
                            for (i = 0; i < LANES; i = i + 1)
                                if (victim == i[LANE_BITS-1:0])
                                    corrupt[i*BITS +: BITS] = (corrupt[i*BITS +: BITS] & ~zeroed) ^ inverted;
                    end
                end
            endfunction

            assign passed = corrupt(sound, row, faults);
            wire unused = &{1'b0, clear, flip};
        end
    endgenerate
endmodule

`default_nettype wire
