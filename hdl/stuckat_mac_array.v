// LANES multiply-accumulate lanes that share one operand; each lane works on one unit.
// `shift` moves every accumulator one lane down, so the results leave in turn from lane 0.
// Latency: a product is in its accumulator 2 cycles after `valid`.
// Python twin: the product in FixedNetwork.accumulate.
`default_nettype none

module stuckat_mac_array #(
    parameter integer LANES       = 4,
    parameter integer WEIGHT_BITS = 16,
    parameter integer VALUE_BITS  = 16,
    parameter integer ACC_BITS    = 40   // wide enough for any sum; nothing here saturates
) (
    input  wire                         clk,
    input  wire                         valid,
    input  wire                         first,    // with valid: this product starts a new sum
    input  wire [LANES*WEIGHT_BITS-1:0] weights,
    input  wire signed [VALUE_BITS-1:0] value,
    input  wire                         shift,
    output wire [ACC_BITS-1:0]          head      // lane 0's accumulator
);
    // The product register must be no wider than the product. Yosys 0.23 moves it into an iCE40 DSP,
    // and leaves any sign-extension bits above the DSP's output undriven.
    localparam PRODUCT_BITS = WEIGHT_BITS + VALUE_BITS;

    generate
        if (LANES < 1) begin : g_bad
            stuckat_error_LANES_must_be_at_least_1 refuse ();
        end
    endgenerate

    reg add, restart;
    always @(posedge clk) begin
        add     <= valid && !first;
        restart <= valid && first;
    end

    wire [ACC_BITS-1:0] chain [0:LANES];
    assign chain[LANES] = {ACC_BITS{1'b0}};
    assign head = chain[0];

    genvar i;
    generate
        for (i = 0; i < LANES; i = i + 1) begin : g_lane
            wire signed [WEIGHT_BITS-1:0] weight = weights[i*WEIGHT_BITS +: WEIGHT_BITS];
            reg signed [PRODUCT_BITS-1:0] product;
            reg signed [ACC_BITS-1:0] acc;

            always @(posedge clk) begin
                product <= weight * value;
                /* verilator lint_off WIDTH */
                if (add) acc <= acc + product;
                else if (restart) acc <= product;
                else if (shift) acc <= chain[i+1];
                /* verilator lint_on WIDTH */
            end

            assign chain[i] = acc;
        end
    endgenerate
endmodule

`default_nettype wire
