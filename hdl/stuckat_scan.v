// While a pass fetches, this names each of its lanes in turn, so that a checker can compare their sums as they grow.
// It leaves out the lanes that have no unit. Fetch n of a pass gets lane n modulo the number of the others.
// Latency: none. Python twin: stuckat.spec.checker.compared_sums.
`default_nettype none

module stuckat_scan #(
    parameter integer         LAYERS     = 1,
    parameter integer         LANES      = 2,  // this and the rest, and the inputs: as in stuckat_sequencer
    parameter [32*LAYERS-1:0] LAST_UNIT  = 1,
    parameter integer         LAYER_BITS = 1,
    parameter integer         LANE_BITS  = 1,
    parameter integer         UNIT_BITS  = 8
) (
    input  wire                  clk,
    input  wire                  restart,
    input  wire                  fetch,
    input  wire                  drain,
    input  wire [LAYER_BITS-1:0] layer,
    input  wire [UNIT_BITS-1:0]  unit,  // with fetch: that of lane 0
    output reg  [LANE_BITS-1:0]  lane
);
    localparam [31:0] LAST_LANE = LANES - 1;

    wire [31:0] k = {{(32 - LAYER_BITS){1'b0}}, layer};
    wire [31:0] wide_lane = {{(32 - LANE_BITS){1'b0}}, lane};
    wire [UNIT_BITS-1:0] its_unit = unit + wide_lane[UNIT_BITS-1:0];
    wire is_last = wide_lane == LAST_LANE || its_unit == LAST_UNIT[32*k +: UNIT_BITS];

    always @(posedge clk)
        if (restart || drain) lane <= 0;
        else if (fetch) lane <= is_last ? {LANE_BITS{1'b0}} : lane + 1'b1;
endmodule

`default_nettype wire
