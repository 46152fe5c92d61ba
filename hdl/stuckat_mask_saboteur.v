// Corrupts chosen words as they pass, and takes its own commands. A slot names a row and a lane: that word has its
// `clear` bits cleared and then its `flip` bits inverted. Slots that name one word apply in slot order, and one that
// names no word does nothing. An empty slot also has empty masks, so that no single upset can arm it.
// Latency: none. Python twin: stuckat.rtl.saboteurs.masks_of makes the masks.
`default_nettype none

module stuckat_mask_saboteur #(
    parameter [3:0]   PART        = 3,   // the commands it obeys
    parameter integer BITS        = 16,  // width of a word, up to 64
    parameter integer LANES       = 1,   // words in a row
    parameter integer ROW_BITS    = 1,   // width of a row address
    parameter integer SLOTS       = 2,   // faults held at once, up to 256; 0 leaves a plain wire
    parameter integer WHOLE_WORDS = 0    // 1 to clear every bit whatever `clear` is, which halves a slot
) (
    /* verilator lint_off UNUSED */  // without slots; a wire to sink them would cost Icarus time in every cycle
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  cfg_valid,
    input  wire [207:0]          cfg_command,
    input  wire [7:0]            cfg_copy,
    input  wire [ROW_BITS-1:0]   row,       // that `fault_free` belongs to
    /* verilator lint_on UNUSED */
    input  wire [LANES*BITS-1:0] fault_free,
    output wire [LANES*BITS-1:0] faulty
);
    localparam integer LANE_BITS = LANES > 1 ? $clog2(LANES) : 1;

    genvar s;
    generate
        if (SLOTS == 0) begin : g_absent
            assign faulty = fault_free;
        end else begin : g_present
            wire arm, disarm;
            wire [7:0] arm_slot;
            wire [15:0] arm_lane;
            wire [23:0] arm_row;
            wire [63:0] arm_clear, arm_flip;

            /* verilator lint_off PINCONNECTEMPTY */
            stuckat_command #(.PART(PART)) fields (
                .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .arm(arm), .disarm(disarm), .slot(arm_slot),
                .lane(arm_lane), .row(arm_row), .clear(arm_clear), .data(arm_flip),
                .write(), .any_write(), .read(), .negate(), .layer()
            );
            /* verilator lint_on PINCONNECTEMPTY */

            wire address_fits = arm_row >> ROW_BITS == 24'd0 && arm_lane >> $clog2(LANES) == 16'd0;
            wire empty_all    = rst || disarm;

            reg [SLOTS-1:0] armed;
            reg [SLOTS*ROW_BITS-1:0] rows;
            reg [SLOTS*LANE_BITS-1:0] lanes;
            reg [SLOTS*BITS-1:0] clears, flips;
            wire [SLOTS-1:0] hit;
            integer slot;

            always @(posedge clk)
                if (empty_all) {armed, rows, lanes, clears, flips} <= 0;
                else if (arm)
                    for (slot = 0; slot < SLOTS; slot = slot + 1)
                        if (arm_slot == slot[7:0]) begin
                            armed[slot]                        <= address_fits;
                            rows[slot*ROW_BITS +: ROW_BITS]    <= arm_row[ROW_BITS-1:0];
                            lanes[slot*LANE_BITS +: LANE_BITS] <= arm_lane[LANE_BITS-1:0];
                            clears[slot*BITS +: BITS]          <= WHOLE_WORDS != 0 ? {BITS{1'b1}} : arm_clear[BITS-1:0];
                            flips[slot*BITS +: BITS]           <= arm_flip[BITS-1:0];
                        end

            for (s = 0; s < SLOTS; s = s + 1) begin : g_slot
                assign hit[s] = armed[s] && row == rows[s*ROW_BITS +: ROW_BITS];
            end

            // The bits of a whole word's `clear` are all equal, so synthesis need keep only one.
            function [BITS-1:0] corrupt_word(input [BITS-1:0] value, input [BITS-1:0] zeroed, input [BITS-1:0] flip);
                if (WHOLE_WORDS != 0) corrupt_word = zeroed[0] ? flip : value;
                else corrupt_word = (value & ~zeroed) ^ flip;
            endfunction

            function [LANES*BITS-1:0] corrupt(input [LANES*BITS-1:0] words, input [SLOTS-1:0] hits,
                                              input [SLOTS*LANE_BITS-1:0] slot_lanes,
                                              input [SLOTS*BITS-1:0] slot_clears, input [SLOTS*BITS-1:0] slot_flips);
                integer n, i;
                begin
                    corrupt = words;
                    for (n = 0; n < SLOTS; n = n + 1)
                        if (hits[n])
                            for (i = 0; i < LANES; i = i + 1)
                                if (LANES == 1 || slot_lanes[n*LANE_BITS +: LANE_BITS] == i[LANE_BITS-1:0])
                                    corrupt[i*BITS +: BITS] = corrupt_word(
                                        corrupt[i*BITS +: BITS], slot_clears[n*BITS +: BITS], slot_flips[n*BITS +: BITS]);
                end
            endfunction

            assign faulty = corrupt(fault_free, hit, lanes, clears, flips);
            wire unused = &{1'b0, arm_clear, arm_flip};
        end
    endgenerate
endmodule

`default_nettype wire
