// Tells whether all that a command names exists. stuckat_mlp drops the high bits of an address and trusts the layer,
// so a command that fails here could otherwise change another word, or store one under the wrong code.
// Latency: none.
`default_nettype none

module stuckat_axi_check #(
    parameter integer         LAYERS    = 1,
    parameter [32*LAYERS-1:0] END_ROW   = 8,  // per layer: the row of weights after its last
    parameter [32*LAYERS-1:0] END_UNIT  = 2,  // per layer: the unit after its last
    parameter integer         LANES     = 1,  // this and the rest: as in stuckat_mlp
    parameter integer         SLOTS     = 2,
    parameter integer         COPIES    = 1,
    parameter integer         ROW_CODE  = 0,
    parameter integer         ALL_SITES = 0
) (
    input  wire [207:0] command,  // as in stuckat_command
    output wire         is_legal
);
    localparam [3:0] DISARM = 0, WRITE = 1, ARM = 2, ARM_NEGATE = 3, READ = 4;
    localparam [3:0] PART_WEIGHTS = 0, PART_BIASES = 1, PART_NODES = 2, PART_CHECKS = 3, PART_RESIDUES = 13;
    localparam [7:0] EVERY_COPY = 255;

    wire [7:0] copy, slot;
    wire [3:0] op, part;
    wire [15:0] layer, lane;
    wire [23:0] row;
    wire [63:0] unused_clear, unused_data;
    assign {copy, op, part, slot, layer, lane, row, unused_clear, unused_data} = command;

    wire is_check = ROW_CODE != 0 && part == PART_CHECKS;
    wire names_weight_row = part == PART_WEIGHTS || is_check;
    wire [LAYERS:0] lies_before;  // bit k: the row lies before layer k
    wire [LAYERS-1:0] lies_in;    // bit k: it lies in layer k, which is the one named
    assign lies_before[0] = 1'b0;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            assign lies_before[k+1] = names_weight_row ? {8'd0, row} < END_ROW[32*k +: 32]
                                                       : {8'd0, row} < END_UNIT[32*k +: 32];
            assign lies_in[k] = {16'd0, layer} == k && lies_before[k+1] && !lies_before[k];
        end
    endgenerate

    wire is_stored = part == PART_WEIGHTS || part == PART_BIASES;
    wire has_copy  = copy == EVERY_COPY || {24'd0, copy} < COPIES;
    wire has_lane  = part == PART_WEIGHTS ? {16'd0, lane} < LANES : lane == 16'd0;
    wire has_slot  = {24'd0, slot} + 1 <= SLOTS;
    wire accesses  = (((op == WRITE || op == READ) && is_stored) || (op == WRITE && is_check)) && |lies_in;
    wire arms      = ((op == ARM && (part <= PART_NODES || is_check)) || (op == ARM_NEGATE && is_stored))
                  && has_slot && lies_before[LAYERS];

    // These saboteurs ignore an address that does not exist, so it needs no check.
    wire arms_extra_site = ALL_SITES != 0 && op == ARM && part > PART_CHECKS && part <= PART_RESIDUES && has_slot;

    assign is_legal = op == DISARM || (has_copy && has_lane && (accesses || arms)) || (has_copy && arms_extra_site);
endmodule

`default_nettype wire
