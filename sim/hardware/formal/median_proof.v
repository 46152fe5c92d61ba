// `ok` must hold in the second cycle, for any three values and from any state.
// The properties are written without the voter's own method.
`default_nettype none

module median_proof #(parameter integer BITS = 63) (
    input  wire clk,
    output wire ok
);
    wire signed [BITS-1:0] a = $anyconst, b = $anyconst, c = $anyconst;
    wire signed [BITS-1:0] voted;
    wire [2:0] disagree;

    stuckat_combine #(.COPIES(3), .VOTE(1), .BITS(BITS)) voter (
        .clk(clk), .compare(1'b1), .values({c, b, a}), .combined(voted), .disagree(disagree)
    );

    wire signed [BITS-1:0] low = a < b ? a : b, high = a < b ? b : a;
    wire is_median = voted == (c < low ? low : c > high ? high : c);
    wire masks_one = (a != b || voted == a) && (a != c || voted == a) && (b != c || voted == b);

    assign ok = is_median && masks_one && disagree == {c != voted, b != voted, a != voted};
endmodule

`default_nettype wire
