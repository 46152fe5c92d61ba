// Combines the copies' accumulators: their sum for replication, or their median for n-MR.
// The median is the majority of every threshold on the values, so it outvotes any minority.
// Latency: none. Python twin: Redundancy.combine.
`default_nettype none

module stuckat_combine #(
    parameter integer COPIES = 3,
    parameter integer VOTE   = 1,   // 0 sum, 1 median
    parameter integer BITS   = 40   // wide enough for the sum
) (
    input  wire [COPIES*BITS-1:0] values,    // signed; copy 0 lowest
    output reg  [BITS-1:0]        combined,
    output wire [COPIES-1:0]      disagree   // the copies that differ from the median
);
    localparam RANK_BITS = $clog2(COPIES + 1);
    localparam [31:0] MIDDLE = COPIES / 2;

    genvar c, d;
    integer i;
    generate
        if (COPIES < 1 || (VOTE != 0 && COPIES % 2 == 0)) begin : g_bad
            stuckat_error_COPIES_must_be_positive_and_odd_to_VOTE refuse ();
        end else if (VOTE == 0) begin : g_sum
            always @* begin
                combined = {BITS{1'b0}};
                for (i = 0; i < COPIES; i = i + 1) combined = combined + values[i*BITS +: BITS];
            end
            assign disagree = {COPIES{1'b0}};
        end else begin : g_vote
            // below[c*COPIES + d]: copy d sorts before copy c. Equal values sort by copy.
            wire [COPIES*COPIES-1:0] below;
            wire [COPIES-1:0] is_median;

            for (c = 0; c < COPIES; c = c + 1) begin : g_copy
                assign below[c*COPIES + c] = 1'b0;
                for (d = 0; d < c; d = d + 1) begin : g_pair
                    wire in_order = $signed(values[d*BITS +: BITS]) <= $signed(values[c*BITS +: BITS]);
                    assign below[c*COPIES + d] = in_order;
                    assign below[d*COPIES + c] = !in_order;
                end

                reg [RANK_BITS-1:0] rank;
                integer n;
                always @* begin
                    rank = {RANK_BITS{1'b0}};
                    for (n = 0; n < COPIES; n = n + 1) if (below[c*COPIES + n]) rank = rank + 1'b1;
                end

                assign is_median[c] = rank == MIDDLE[RANK_BITS-1:0];
                assign disagree[c] = values[c*BITS +: BITS] != combined;
            end

            always @* begin
                combined = {BITS{1'b0}};
                for (i = 0; i < COPIES; i = i + 1)
                    combined = combined | (values[i*BITS +: BITS] & {BITS{is_median[i]}});
            end
        end
    endgenerate
endmodule

`default_nettype wire
