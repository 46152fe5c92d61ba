// LANES multiply-accumulate lanes that share one operand; each lane works on one unit.
// A sum is cleared as its first product is being made, so nothing stands between an adder and its register.
// Latency: a product is in `sum` 2 cycles after `valid`; the earlier sums last until the cycle of `first`.
// With ROUND_CYCLES, each product is rounded before it is added, and all of that is a cycle later.
// Python twin: the products in stuckat.spec.networks.fixed.FixedNetwork.sums.
`default_nettype none

module stuckat_mac_array #(
    parameter integer LANES        = 4,   // multipliers
    parameter integer LANE_BITS    = 2,   // width of a lane's number
    parameter integer WEIGHT_BITS  = 16,  // of a signed weight
    parameter integer VALUE_BITS   = 16,  // of the signed operand
    parameter integer ACC_BITS     = 40,  // of a sum; one that does not fit wraps
    parameter integer ROUND_CYCLES = 0,   // 1 to drop `shift` bits of each product
    parameter integer ROUNDING     = 0    // of those: 0 floor, 1 half up, 2 half even
) (
    input  wire                         clk,
    input  wire                         valid,
    input  wire                         first,    // only with valid: this product starts a new sum
    input  wire [LANES*WEIGHT_BITS-1:0] weights,
    input  wire signed [VALUE_BITS-1:0] value,
    input  wire [5:0]                   shift,    // a cycle after valid
    input  wire [LANE_BITS-1:0]         lane,
    output wire [ACC_BITS-1:0]          sum       // of that lane
);
    // The product register must be no wider than the product. Yosys 0.23 moves it into an iCE40 DSP,
    // and leaves any sign-extension bits above the DSP's output undriven.
    localparam PRODUCT_BITS = WEIGHT_BITS + VALUE_BITS;

    generate
        if (LANES < 1) begin : g_bad
            stuckat_error_LANES_must_be_at_least_1 refuse ();
        end
    endgenerate

    reg multiplied;
    wire add, clear;

    always @(posedge clk) multiplied <= valid;

    stuckat_delay #(.BITS(2), .CYCLES(ROUND_CYCLES)) round_delay (
        .clk(clk), .early({multiplied, first}), .late({add, clear})
    );

    // A shift past a product's width changes nothing more.
    localparam [31:0] WIDEST = PRODUCT_BITS;
    wire [5:0] limited_shift = {26'd0, shift} > WIDEST ? WIDEST[5:0] : shift;
    wire unused = &{1'b0, limited_shift};

    wire [ACC_BITS-1:0] sums [0:LANES-1];
    assign sum = sums[LANES > 1 ? lane : {LANE_BITS{1'b0}}];

    genvar i;
    generate
        for (i = 0; i < LANES; i = i + 1) begin : g_lane
            wire signed [WEIGHT_BITS-1:0] weight = weights[i*WEIGHT_BITS +: WEIGHT_BITS];
            reg signed [PRODUCT_BITS-1:0] product;
            reg signed [ACC_BITS-1:0] acc;
            wire signed [PRODUCT_BITS+ROUND_CYCLES-1:0] term;

            if (ROUND_CYCLES != 0) begin : g_rounded
                stuckat_round #(.BITS(PRODUCT_BITS + 1)) round (
                    .clk(clk), .valid(multiplied), .value({product[PRODUCT_BITS-1], product}), .shift(limited_shift),
                    .rounding(ROUNDING[1:0]), .result(term)
                );
            end else begin : g_exact
                assign term = product;
            end

            always @(posedge clk) begin
                product <= weight * value;
                /* verilator lint_off WIDTH */
                if (clear) acc <= 0;
                else if (add) acc <= acc + term;
                /* verilator lint_on WIDTH */
            end

            assign sums[i] = acc;
        end
    endgenerate
endmodule

`default_nettype wire
