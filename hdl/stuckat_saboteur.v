// Corrupts chosen words on their way out of a memory. What is stored is never touched, so a
// fault survives a rewrite and vanishes when it is disarmed.
//
// A slot names a row and a lane. That word has its `clear` bits cleared and then its `flip` bits inverted.
// With `negate`, the low bits that `flip` covers are negated instead, saturating. Each slot is a stage of a
// pipeline, so slots that name one word apply in slot order. An empty slot also has empty masks, so that no
// single upset can arm it.
// Latency: SLOTS + 1 cycles. Python twin: stuckat.rtl.saboteurs.masks_of makes the masks.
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
    input  wire [ROW_BITS-1:0]   row,         // the row that `fault_free` came from
    input  wire [LANES*BITS-1:0] fault_free,
    output wire [LANES*BITS-1:0] faulty
);
    localparam LANE_BITS  = LANES > 1 ? $clog2(LANES) : 1;
    localparam FAULT_BITS = LANE_BITS + 2 * BITS + 1;
    localparam WIDTH      = LANES * BITS;

    // To negate is to subtract 1, here by adding `flip`, and to invert. The most negative value is only inverted.
    function [BITS-1:0] corrupt_word(input [BITS-1:0] word, input [BITS-1:0] zeroed, input [BITS-1:0] flip,
                                     input negated);
        reg [BITS-1:0] lowered;
        begin
            lowered = word + flip;
            if (negated && (word & flip) != (flip & ~(flip >> 1))) corrupt_word = (word & ~flip) | (~lowered & flip);
            else corrupt_word = (word & ~zeroed) ^ flip;
        end
    endfunction

    function [WIDTH-1:0] corrupt(input [WIDTH-1:0] words, input [FAULT_BITS-1:0] fault);
        reg [LANE_BITS-1:0] victim;
        reg [BITS-1:0] zeroed, flip;
        reg negated;
        integer i;
        begin
            {victim, zeroed, flip, negated} = fault;
            corrupt = words;
            for (i = 0; i < LANES; i = i + 1)
                if (LANES == 1 || victim == i[LANE_BITS-1:0])
                    corrupt[i*BITS +: BITS] = corrupt_word(words[i*BITS +: BITS], zeroed, flip, negated);
        end
    endfunction

    reg [(SLOTS+1)*WIDTH-1:0] stages;  // the row before slot 0, and then after each slot
    assign faulty = stages[SLOTS*WIDTH +: WIDTH];

    genvar s;
    generate
        if (SLOTS == 0) begin : g_absent
            always @(posedge clk) stages <= fault_free;
            wire unused = &{1'b0, disarm, arm, arm_slot, arm_row, arm_lane, arm_clear, arm_flip, arm_negate, row};
        end else begin : g_present
            reg [SLOTS-1:0] armed;
            reg [SLOTS*ROW_BITS-1:0] rows;
            reg [SLOTS*FAULT_BITS-1:0] faults;
            reg [SLOTS*SLOTS-1:0] hits;  // per stage: the slots that its row hits
            wire [SLOTS-1:0] hit;        // by the row that is entering
            wire [SLOTS-1:0] due;        // by the row that is at that slot's stage
            wire [(SLOTS+1)*SLOTS-1:0] shifted_hits = {hits, hit};
            wire has_work = arm || disarm || |due;
            integer slot;

            for (s = 0; s < SLOTS; s = s + 1) begin : g_slot
                assign hit[s] = armed[s] && row == rows[s*ROW_BITS +: ROW_BITS];
                assign due[s] = hits[s*SLOTS + s];
            end

            always @(posedge clk) begin
                stages <= {stages[SLOTS*WIDTH-1:0], fault_free};
                hits   <= shifted_hits[SLOTS*SLOTS-1:0];
                if (has_work)  // which spares a simulator the loop
                    for (slot = 0; slot < SLOTS; slot = slot + 1) begin
                        if (due[slot])
                            stages[(slot+1)*WIDTH +: WIDTH]
                                <= corrupt(stages[slot*WIDTH +: WIDTH], faults[slot*FAULT_BITS +: FAULT_BITS]);
                        if (disarm || (arm && arm_slot == slot[7:0])) begin
                            armed[slot] <= !disarm;
                            rows[slot*ROW_BITS +: ROW_BITS] <= disarm ? {ROW_BITS{1'b0}} : arm_row;
                            faults[slot*FAULT_BITS +: FAULT_BITS]
                                <= disarm ? {FAULT_BITS{1'b0}}
                                          : {arm_lane[LANE_BITS-1:0], arm_clear, arm_flip, arm_negate};
                        end
                    end
            end

            wire unused = &{1'b0, arm_lane, shifted_hits};
        end
    endgenerate
endmodule

`default_nettype wire
