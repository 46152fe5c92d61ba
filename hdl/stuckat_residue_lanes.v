// Repeats the work of stuckat_mac_array modulo 31, a cycle behind it, and checks each sum that the array shows.
// Latency: `wrong` comes 2 cycles after `show`. Python twin: stuckat.spec.checker.Checker.
`default_nettype none

module stuckat_residue_lanes #(
    parameter integer LANES       = 2,   // of the array
    parameter integer LANE_BITS   = 1,   // width of a lane's number
    parameter integer HAS_OFFSETS = 0,   // 1 to add `offsets` to the weights
    parameter integer OFFSET_BITS = 9,   // width of an offset
    parameter integer VALUE_BITS  = 16,  // of the signed operand
    parameter integer ACC_BITS    = 40   // of a sum
) (
    input  wire                         clk,
    input  wire                         rst,
    input  wire                         valid,    // with the next four, as for stuckat_mac_array
    input  wire                         first,
    input  wire [5*LANES-1:0]           weights,  // modulo 31
    input  wire [LANES*OFFSET_BITS-1:0] offsets,  // signed: each lane's zero point, negated
    input  wire [VALUE_BITS-1:0]        value,
    input  wire [1:0]                   show,     // by the core's control, and above it by the checker's
    input  wire [LANE_BITS-1:0]         lane,     // with show
    input  wire [ACC_BITS-1:0]          sum,      // with show: what the array gives for that lane
    output wire [1:0]                   wrong     // on each rail of stuckat_comparator
);
    // To double is to rotate, so this needs no multiplier block.
    function [7:0] times(input [4:0] a, input [4:0] b);
        reg [9:0] repeated;
        integer n;
        begin
            times    = 8'd0;
            repeated = {b, b};
            for (n = 0; n < 5; n = n + 1) times = times + {3'd0, repeated[5-n +: 5] & {5{a[n]}}};
        end
    endfunction

    wire [4:0] value_residue, sum_residue;
    wire [4:0] totals [0:LANES-1];
    reg [4:0] operand, expected, actual;
    reg [ACC_BITS-1:0] picked;
    reg [LANE_BITS-1:0] picked_lane;
    reg multiplying, adding, clear;
    reg [1:0] reducing, comparing;

    stuckat_residue #(.BITS(VALUE_BITS)) of_value (.number(value), .residue(value_residue));
    stuckat_residue #(.BITS(ACC_BITS)) of_sum (.number(picked), .residue(sum_residue));

    always @(posedge clk) begin
        multiplying <= valid;
        operand     <= value_residue;
        clear       <= first;
        adding      <= multiplying;

        reducing    <= rst ? 2'b00 : show;
        picked      <= sum;
        picked_lane <= lane;

        comparing <= rst ? 2'b00 : reducing;
        actual    <= sum_residue;
        expected  <= totals[LANES > 1 ? picked_lane : {LANE_BITS{1'b0}}];
    end

    // A multiple of 31 has two residues, 0 and 31.
    function [4:0] least(input [4:0] residue);
        least = &residue ? 5'd0 : residue;
    endfunction

    stuckat_comparator #(.BITS(5)) comparator (
        .clk(clk), .rst(rst), .valid(comparing), .design_word(least(actual)), .checker_word(least(expected)), .fails(wrong)
    );

    genvar i;
    generate
        for (i = 0; i < LANES; i = i + 1) begin : g_lane
            wire [4:0] centred, next_total;
            reg [4:0] factor, total;
            reg [7:0] product;

            if (HAS_OFFSETS != 0) begin : g_offset
                wire [OFFSET_BITS-1:0] offset = offsets[i*OFFSET_BITS +: OFFSET_BITS];

                stuckat_residue #(.BITS(OFFSET_BITS + 6)) centre (
                    .number({{6{offset[OFFSET_BITS-1]}}, offset} + {{(OFFSET_BITS + 1){1'b0}}, weights[5*i +: 5]}),
                    .residue(centred)
                );
            end else begin : g_no_offset
                assign centred = weights[5*i +: 5];
            end

            stuckat_residue #(.BITS(8), .SIGNED(0)) fold (.number(product + {3'd0, total}), .residue(next_total));

            always @(posedge clk) begin
                factor  <= centred;
                product <= times(factor, operand);
                if (clear) total <= 5'd0;
                else if (adding) total <= next_total;
            end

            assign totals[i] = total;
        end
    endgenerate

    wire unused = &{1'b0, offsets};
endmodule

`default_nettype wire
