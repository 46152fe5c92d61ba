// Tells whether all that a command names exists. stuckat_mlp drops the high bits of an address and trusts the layer,
// so a command that fails here could otherwise change another word, or store one under the wrong code.
// Latency: none.
`default_nettype none

module stuckat_axi_check #(
    parameter integer         LAYERS   = 1,
    parameter [32*LAYERS-1:0] END_ROW  = 8,  // per layer: the row of weights after its last
    parameter [32*LAYERS-1:0] END_UNIT = 2,  // per layer: the unit after its last
    parameter integer         LANES    = 1,
    parameter integer         SLOTS    = 2,
    parameter integer         COPIES   = 1,
    parameter integer         ROW_CODE  = 0,
    parameter integer         ALL_SITES = 0
) (
    input  wire [207:128] command,  // as in stuckat_command, without the masks
    output wire           is_sound
);
    localparam [3:0] DISARM = 0, WRITE = 1, ARM = 2, ARM_NEGATE = 3, READ = 4;
    localparam [3:0] WEIGHTS = 0, BIASES = 1, NODES = 2, CHECKS = 3, OUTPUT_STAGE = 10;
    localparam [7:0] EVERY_COPY = 255;

    wire [7:0] copy, slot;
    wire [3:0] op, part;
    wire [15:0] layer, lane;
    wire [23:0] row;
    assign {copy, op, part, slot, layer, lane, row} = command;

    wire is_check = ROW_CODE != 0 && part == CHECKS;
    wire [LAYERS:0] lies_before;  // bit k: the row lies before layer k
    wire [LAYERS-1:0] lies_in;    // bit k: it lies in layer k, which is the one named
    assign lies_before[0] = 1'b0;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            assign lies_before[k+1] = part == WEIGHTS || is_check ? {8'd0, row} < END_ROW[32*k +: 32]
                                                                  : {8'd0, row} < END_UNIT[32*k +: 32];
            assign lies_in[k] = {16'd0, layer} == k && lies_before[k+1] && !lies_before[k];
        end
    endgenerate

    wire is_stored = part == WEIGHTS || part == BIASES;
    wire has_copy  = copy == EVERY_COPY || {24'd0, copy} < COPIES;
    wire has_lane  = part == WEIGHTS ? {16'd0, lane} < LANES : lane == 16'd0;
    wire has_slot  = {24'd0, slot} + 1 <= SLOTS;
    wire accesses  = (((op == WRITE || op == READ) && is_stored) || (op == WRITE && is_check)) && |lies_in;
    wire arms      = ((op == ARM && (part <= NODES || is_check)) || (op == ARM_NEGATE && is_stored))
                  && has_slot && lies_before[LAYERS];
    // These saboteurs take no address for another, so theirs needs no check.
    wire arms_more = ALL_SITES != 0 && op == ARM && part > CHECKS && part <= OUTPUT_STAGE && has_slot;

    assign is_sound = op == DISARM || (has_copy && has_lane && (accesses || arms)) || (has_copy && arms_more);
endmodule

`default_nettype wire
