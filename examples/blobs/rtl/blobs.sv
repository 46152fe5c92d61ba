// A 4-5-3 classifier. It takes a whole pattern in one beat, and gives all the scores and the class in one.
`include "blobs.svh"

module blobs #(
    parameter int SHIFT = 1
) (
    input  logic               clk_i, rst_ni,
    input  logic [4*`WORD-1:0] features_i,
    input  logic               valid_i,
    output logic               ready_o,
    output logic [3*`WORD-1:0] scores_o,
    output logic [1:0]         class_o,
    output logic               valid_o,
    input  logic               ready_i
);
    logic [4*`WORD-1:0] features;
    wire  [5*`WORD-1:0] hidden;
    wire                hidden_done, scores_done;
    wire                taken = valid_i && ready_o;

    dense #(.INPUTS(4), .UNITS(5), .BIAS_SHIFT(4), .OUT_SHIFT(SHIFT), .RELU(1), .IMAGES("mem/layer0")) fc0 (
        .clk_i, .rst_ni, .start(taken), .x(features), .done(hidden_done), .y(hidden), .best());
    dense #(.INPUTS(5), .UNITS(3), .BIAS_SHIFT(3), .OUT_SHIFT(SHIFT), .RELU(0), .IMAGES("mem/layer1")) fc1 (
        .clk_i, .rst_ni, .start(hidden_done), .x(hidden), .done(scores_done), .y(scores_o), .best(class_o));

    always_ff @(posedge clk_i) if (taken) features <= features_i;

    always_ff @(posedge clk_i or negedge rst_ni)
        if (!rst_ni)                 {ready_o, valid_o} <= 2'b10;
        else if (taken)              {ready_o, valid_o} <= 2'b00;
        else if (scores_done)        {ready_o, valid_o} <= 2'b01;
        else if (valid_o && ready_i) {ready_o, valid_o} <= 2'b10;
endmodule
