// A 3-4-3 network of 8-bit integers, ReLU and argmax, checked from an export's plain files alone.
module plain_bench;
    parameter PATTERNS = 1, FAULTS = 1;
    reg signed [7:0] w0[0:11], b0[0:3], w1[0:11], b1[0:2], x[0:3*PATTERNS-1], hidden[0:3], kept;
    reg signed [23:0] outputs[0:3*PATTERNS-1], fault_outputs[0:3*PATTERNS*FAULTS-1];
    reg [1:0] decisions[0:PATTERNS-1], fault_decisions[0:PATTERNS*FAULTS-1];
    reg [31:0] faults[0:8*FAULTS-1];
    integer f, p, u, i, sum, best, winner, bad = 0;

    task swap(input [7:0] word);
        case ({faults[8*f][0], faults[8*f+1][0]})
            0: {kept, w0[faults[8*f+6]]} = {w0[faults[8*f+6]], word};
            1: {kept, b0[faults[8*f+6]]} = {b0[faults[8*f+6]], word};
            2: {kept, w1[faults[8*f+6]]} = {w1[faults[8*f+6]], word};
            3: {kept, b1[faults[8*f+6]]} = {b1[faults[8*f+6]], word};
        endcase
    endtask

    task check;
        for (p = 0; p < PATTERNS; p = p + 1) begin
            for (u = 0; u < 4; u = u + 1) begin
                sum = b0[u];
                for (i = 0; i < 3; i = i + 1) sum = sum + w0[3*u+i] * x[3*p+i];
                hidden[u] = sum < 0 ? 0 : sum > 127 ? 127 : sum;
            end
            for (u = 0; u < 3; u = u + 1) begin
                sum = b1[u];
                for (i = 0; i < 4; i = i + 1) sum = sum + w1[4*u+i] * hidden[i];
                if (u == 0 || sum > best) {best, winner} = {sum, u};
                if (sum !== (f < 0 ? outputs[3*p+u] : fault_outputs[3*(f*PATTERNS+p)+u])) bad = bad + 1;
            end
            if (winner !== (f < 0 ? decisions[p] : fault_decisions[f*PATTERNS+p])) bad = bad + 1;
        end
    endtask

    initial begin
        $readmemh("layer0_weights.hex", w0);
        $readmemh("layer0_biases.hex", b0);
        $readmemh("layer1_weights.hex", w1);
        $readmemh("layer1_biases.hex", b1);
        $readmemh("stimulus.hex", x);
        $readmemh("outputs.hex", outputs);
        $readmemh("decisions.hex", decisions);
        $readmemh("faults.hex", faults);
        $readmemh("fault_outputs.hex", fault_outputs);
        $readmemh("fault_decisions.hex", fault_decisions);
        f = -1;
        check;
        for (f = 0; f < FAULTS; f = f + 1) begin
            swap(faults[8*f+7][7:0]);
            check;
            swap(kept);
        end
        $display("%0d differences", bad);
    end
endmodule
