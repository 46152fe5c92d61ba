// Each bit is 1 where more than half of the copies have a 1. It is built of AND and OR alone, so that in a
// simulator the copies that agree mask an X from the others.
// Latency: none. Python twin: stuckat.spec.redundancy.scheme.Redundancy.combine_flags.
`default_nettype none

module stuckat_majority #(
    parameter integer COPIES = 3,  // votes
    parameter integer BITS   = 1   // width of each
) (
    input  wire [COPIES*BITS-1:0] votes,   // copy 0 lowest
    output wire [BITS-1:0]        result
);
    localparam NEEDED = COPIES / 2 + 1;

    function [BITS-1:0] majority(input [COPIES*BITS-1:0] all);
        reg [(NEEDED+1)*BITS-1:0] at_least;  // word n: where at least n of the copies so far have a 1
        integer i;
        begin
            at_least = {{(NEEDED * BITS){1'b0}}, {BITS{1'b1}}};
            for (i = 0; i < COPIES; i = i + 1)
                at_least = at_least | ((at_least << BITS) & {(NEEDED + 1){all[i*BITS +: BITS]}});
            majority = at_least[NEEDED*BITS +: BITS];
        end
    endfunction

    generate
        if (COPIES == 1) begin : g_one
            assign result = votes;
        end else begin : g_many
            assign result = majority(votes);
        end
    endgenerate
endmodule

`default_nettype wire
