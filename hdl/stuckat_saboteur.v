// Corrupts chosen words on their way out of a memory. What is stored is never touched, so a
// fault survives a rewrite and vanishes when it is disarmed.
//
// A slot names a row and a lane. That word has its `clear` bits cleared and then its `flip`
// bits inverted; with `negate`, the inverted field is then incremented, saturating. Slots
// that name one word apply in slot order. SLOTS = 0 leaves a plain wire.
// Latency: none. Python twin: stuckat.design.effects.sabotage.
`default_nettype none

module stuckat_saboteur #(
    parameter integer BITS     = 16,  // width of a word
    parameter integer LANES    = 1,   // words in a row
    parameter integer ROW_BITS = 8,   // width of a row address
    parameter integer SLOTS    = 2    // faults held at once, 0 to 256
) (
    input  wire                  clk,
    input  wire                  disarm,      // empties every slot
    input  wire                  arm,         // fills slot arm_slot
    input  wire [7:0]            arm_slot,
    input  wire [ROW_BITS-1:0]   arm_row,
    input  wire [15:0]           arm_lane,
    input  wire [BITS-1:0]       arm_clear,
    input  wire [BITS-1:0]       arm_flip,
    input  wire                  arm_negate,
    input  wire [ROW_BITS-1:0]   row,         // the row that `stored` came from
    input  wire [LANES*BITS-1:0] stored,
    output reg  [LANES*BITS-1:0] read
);
    localparam LANE_BITS = LANES > 1 ? $clog2(LANES) : 1;
    localparam FAULT_BITS = LANE_BITS + 2 * BITS + 1;
    localparam [BITS-1:0] ONE = 1;

    function [LANES*BITS-1:0] corrupt(input [LANES*BITS-1:0] words, input [FAULT_BITS-1:0] fault);
        reg [LANE_BITS-1:0] victim;
        reg [BITS-1:0] zeroed, flip, word;
        reg negated;
        integer i;
        begin
            {victim, zeroed, flip, negated} = fault;
            word = words[BITS-1:0];
            for (i = 1; i < LANES; i = i + 1)
                if (victim == i[LANE_BITS-1:0]) word = words[i*BITS +: BITS];
            word = (word & ~zeroed) ^ flip;
            if (negated && (word & flip) != flip >> 1) word = (word & ~flip) | ((word + ONE) & flip);
            corrupt = words;
            for (i = 0; i < LANES; i = i + 1)
                if (LANES == 1 || victim == i[LANE_BITS-1:0]) corrupt[i*BITS +: BITS] = word;
        end
    endfunction

    genvar s;
    generate
        if (SLOTS == 0) begin : g_absent
            always @* read = stored;
            wire unused = &{1'b0, clk, disarm, arm, arm_slot, arm_row, arm_lane, arm_clear, arm_flip,
                            arm_negate, row};
        end else begin : g_present
            reg [SLOTS-1:0] armed;
            reg [SLOTS*ROW_BITS-1:0] rows;
            reg [SLOTS*FAULT_BITS-1:0] faults;
            wire [SLOTS-1:0] hit;
            wire change = arm || disarm;
            integer slot;

            always @(posedge clk)
                if (change)
                    for (slot = 0; slot < SLOTS; slot = slot + 1)
                        if (disarm || arm_slot == slot[7:0]) begin
                            armed[slot] <= !disarm;
                            rows[slot*ROW_BITS +: ROW_BITS] <= arm_row;
                            faults[slot*FAULT_BITS +: FAULT_BITS]
                                <= {arm_lane[LANE_BITS-1:0], arm_clear, arm_flip, arm_negate};
                        end

            for (s = 0; s < SLOTS; s = s + 1) begin : g_slot
                assign hit[s] = armed[s] && row == rows[s*ROW_BITS +: ROW_BITS];
            end

            function [LANES*BITS-1:0] corrupt_all(input [LANES*BITS-1:0] words, input [SLOTS-1:0] hits,
                                                  input [SLOTS*FAULT_BITS-1:0] all);
                integer n;
                begin
                    corrupt_all = words;
                    for (n = 0; n < SLOTS; n = n + 1)
                        if (hits[n]) corrupt_all = corrupt(corrupt_all, all[n*FAULT_BITS +: FAULT_BITS]);
                end
            endfunction

            // Almost no read is hit; the test spares a simulator the loops.
            always @*
                if (|hit) read = corrupt_all(stored, hit, faults);
                else read = stored;

            wire unused = &{1'b0, arm_lane};
        end
    endgenerate
endmodule

`default_nettype wire
